"""Whether a run's requests would go to the same servers today."""

from collections.abc import Mapping

from foible.trace.run import Run
from foible.wire import APIS
from foible.wire.servers import TARGET, servers_of
from foible.wire.vendors import recorded_vendor

SERVERS = "servers"
"""In a run's meta: by route, a digest of its address. A vendor that is not listed was asked itself."""


def has_moved(run: Run, target: str | None, environ: Mapping[str, str] | None) -> bool:
    """Whether today's requests would go elsewhere. With no `environ`, only a target counts."""
    if not isinstance(then := run.meta.get(SERVERS), dict):
        return False
    now, routes = servers_of(target, environ or {}), {TARGET}
    if environ is not None:
        requests = (each for each in run.requests() if each.api in APIS)
        routes |= {recorded_vendor(each.path, environ, APIS[each.api].vendor).name for each in requests}
    return any(then.get(route) != now.get(route) for route in routes)
