"""The code that runs on the sandbox's side.

It is imported there as the top-level package `_guest`, because the rest of nightlab is hidden. So it uses
relative imports, the standard library and NumPy, and nothing else. NumPy is imported only where it is needed: a
helper without it forks much faster.
"""

NUMPY = "numpy.random"  # what a helper is told to import before a job that may use NumPy
# The kernel counts processes by user, so a sandbox gets its own where it can. Rootless engines map ids up to 65535.
FIRST_USER, USERS = 60000, 5000
