"""Everything that a site asks this machine to approve."""

from handoff_gui.core.errors import BadInput
from handoff_gui.core.site.approvals import Request, grant
from handoff_gui.core.site.site import Location, Site

from .access import request_for
from .homes import read_homes


def unapproved(site: Site | Location) -> list[Request]:
    """Reads the site's files, and connects to nothing."""
    site = Site.of(site)
    site.reload()
    site.require_site(or_guess=True)
    urls = dict.fromkeys([read_homes(site).current.url, site.settings.ledger.url])
    return [*site.layout.requests, *(request for url in urls if (request := request_for(site, url)))]


def approve(site: Site | Location, *expected: str) -> list[str]:
    """Let this user on this machine go where the site's files now point. Returns the addresses that were new.

    A program that calls this at every start names the addresses that it expects, and any other is refused.
    """
    requests = unapproved(site)
    targets = [request.approval.target for request in requests]
    if expected and (others := [target for target in targets if target not in expected]):
        raise BadInput(f"{Site.of(site).root} names {others[0]}, which was not expected. Nothing was approved.")
    grant(requests)
    return targets
