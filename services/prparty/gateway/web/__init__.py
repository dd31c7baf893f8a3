"""The web page. Its routes need no token, so they serve only what ships with the package."""

from prparty.gateway.web.routes import router

__all__ = ["router"]
