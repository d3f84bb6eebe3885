"""Names of resources, such as queues and scopes. This module imports nothing, so the command line loads it cheaply."""

# A resource that begins with this is covered only by a grant's pattern that does too.
PRIVATE = "private"
