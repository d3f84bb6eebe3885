"""The daemon's process: startup, the HTTP server, the tick, logging, the service files and the doctor."""
