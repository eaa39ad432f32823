"""Every public name has a NumPy-style docstring, and its examples run."""

import doctest
import inspect
import re
from functools import cached_property

import pytest

import bayescompare as bc
from bayescompare.report import hooks
from bayescompare.support.results import Result


def is_ours(thing):
    return getattr(thing, "__module__", "").startswith("bayescompare.")


def subclasses(cls):
    return [found for child in cls.__subclasses__() for found in (child, *subclasses(child))]


def public_objects():
    exported = {name: getattr(bc, name) for name in bc.__all__}
    hooks.load()  # the figure modules import the result classes that no public function's module does
    return exported | {cls.__name__: cls for cls in subclasses(Result) if is_ours(cls)}


each_public_object = pytest.mark.parametrize(
    "thing", [pytest.param(thing, id=name) for name, thing in public_objects().items()]
)


def members(thing):
    """A class's public methods and properties that this package defines, as (name, function, is_property)."""
    for name in dir(thing) if inspect.isclass(thing) else ():
        member = inspect.getattr_static(thing, name)
        is_property = isinstance(member, property | cached_property)
        wrapped = (getattr(member, key, None) for key in ("fget", "func", "__func__"))
        function = next(filter(None, wrapped), member)
        # scikit-learn adds set_fit_request and the like, and documents them itself.
        if not name.startswith("_") and inspect.isfunction(function) and is_ours(function):
            yield name, function, is_property


def member_docstring(cls, name):
    """The member's own docstring, or else the one that it inherits from a class of this package."""
    found = (getattr(base, name).__doc__ for base in cls.__mro__ if is_ours(base) and name in vars(base))
    return inspect.cleandoc(next(filter(None, found), ""))


def sections(docstring):
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring, flags=re.MULTILINE)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def entries(section):
    """The names in a section that have a `name : type` line and an indented description below it."""
    headings = re.findall(r"^([\w, *]+) : .+\n +\S", section, re.MULTILINE)
    variadic = re.findall(r"^\*{1,2}(\w+)\n +\S", section, re.MULTILINE)
    return {name.strip(" *") for heading in headings for name in heading.split(",")} | set(variadic)


def omissions(docstring, function, heading="Parameters"):
    """What the docstring of `function` lacks, or lists wrongly."""
    if not docstring:
        return ["a docstring"]
    found, signature = sections(docstring), inspect.signature(function)
    names = {name for name in signature.parameters if name not in ("self", "cls") and name[0] != "_"}
    documented = entries(found.get(heading, ""))
    lacking = [f"{name} under {heading}" for name in sorted(names - documented)]
    if heading == "Parameters":
        lacking += [f"a parameter for the entry {name}" for name in sorted(documented - names)]
    returns = signature.return_annotation not in (None, "None", inspect.Signature.empty)
    if returns and not {"Returns", "Yields"} & found.keys():
        lacking.append("Returns")
    return lacking


@each_public_object
def test_the_docstring_is_complete(thing):
    docstring = inspect.cleandoc(thing.__doc__ or "")
    if not inspect.isclass(thing):
        lacking = omissions(docstring, thing)
    elif inspect.isfunction(thing.__init__):
        # Users read a result's attributes, and never construct one.
        lacking = omissions(
            docstring, thing.__init__, "Attributes" if issubclass(thing, Result) else "Parameters"
        )
    else:
        lacking = []
    if ">>>" not in sections(docstring).get("Examples", ""):
        lacking.append("Examples")
    for name, function, is_property in members(thing):
        own = member_docstring(thing, name)
        found = ["a docstring"] * (not own) if is_property else omissions(own, function)
        lacking += [f"{name}: {omission}" for omission in found]
    assert lacking == []


@each_public_object
def test_the_examples_run(thing, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    docstrings = {thing.__name__: thing.__doc__ or ""}
    docstrings |= {f"{thing.__name__}.{name}": member_docstring(thing, name) for name, *_ in members(thing)}
    runner, report = (
        doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE),
        [],
    )
    for name, docstring in docstrings.items():
        # The namespace starts empty, so that an example can be pasted as it stands.
        runner.run(doctest.DocTestParser().get_doctest(docstring, {}, name, None, 0), out=report.append)
    assert not runner.failures, "".join(report)
