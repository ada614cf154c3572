"""The proposer that changes nothing: in a hunt, the leader runs again from the best solution, with a new seed."""

from nightlab.proposers.contract import Ask, Proposal, Proposer


class Repeater(Proposer):
    """Only a hunt takes the same program again, so in any other study it has nothing to offer."""

    def propose(self, ask: Ask) -> Proposal | None:
        return Proposal(ask.parent, "The same program again", move="tune") if ask.is_new(ask.parent) else None
