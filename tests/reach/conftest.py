import pytest

from tests.stand_ins.mcp import McpSite


@pytest.fixture
def depot(api):
    """An MCP server, registered as `depot`."""
    with McpSite() as server:
        server.id = api.post("/mcp-servers", name="depot", url=server.url, headers={"X-Key": "open-sesame"})["id"]
        yield server


@pytest.fixture
def shop(api, web):
    """A page, registered as the HTTP service `shop`."""
    page = web.page({"orders": [{"id": 7, "state": "open"}]})
    fields = {"headers": {"Authorization": "Bearer open-sesame"}, "methods": ["GET", "POST"]}
    page.path = f"/http-services/{api.post('/http-services', name='shop', url=page.url, **fields)['id']}"
    return page
