"""The table of methods. A method's module is imported only when it is used."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, get_args

from fewvos.errors import FewvosError
from fewvos.methods.protocol import Choice, Method, Preset

if TYPE_CHECKING:
    from fewvos.backbones.runtime import Runtime

METHODS = {
    "fewvos": "engine:Engine",
    "tti": "papers.methods.tti:TTI",
    "repri": "papers.methods.tti:RePRI",
    "naive-temporal": "papers.methods.tti:NaiveTemporal",
    "danet": "papers.methods.danet:DANet",
    "fan": "papers.methods.danet:FAN",
    "prototype": "papers.methods.danet:Prototype",
    "pfenet": "papers.methods.pfenet:PFENet",
    "pmms": "papers.methods.pmms:PMMs",
    "ppnet": "papers.methods.ppnet:PPNet",
}


def check_method(name: str) -> None:
    if name not in METHODS:
        raise FewvosError(f"There is no method {name!r}; choose one of {', '.join(METHODS)}.")


def check_preset(name: object) -> None:
    if name not in get_args(Preset):
        raise FewvosError(f"There is no preset {name!r}; choose one of {', '.join(get_args(Preset))}.")


def method_class(name: str) -> Any:
    check_method(name)
    return resolve_name(f"fewvos.{METHODS[name]}")


def create_method(choice: Choice, runtime: "Runtime") -> Method[Any]:
    return method_class(choice.method)(choice, runtime)
