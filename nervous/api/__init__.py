"""The HTTP API, which serves each declared operation at POST /api/v1/OPERATION."""
