"""A case's request without its scope or its passed fields."""

from ...model.requests import Request, Response
from ...settings.values import Options
from .asking import Asker


def wider_requests(request: Request) -> list[Request]:
    """The request without all of them and, since a retriever may need one of them, without each."""
    wider = [Request(request.query)]
    if request.scope and request.fields:
        wider.append(request.unscoped())
    for field in request.fields:
        wider.append(request._replace(fields=tuple(each for each in request.fields if each != field)))
    return [each for each in dict.fromkeys(wider) if each != request]


def wider_answers(request: Request, options: Options, asker: Asker) -> dict[Request, Response]:
    """The wider requests that got hits. Once the widest has, the others could show no more."""
    answers = {}
    for wider in wider_requests(request):
        response = asker.try_asking(wider, options)
        if response is not None and response.hits:
            answers[wider] = response
            if wider == Request(request.query):
                break
    return answers


def left_out(request: Request, wider: Request) -> str:
    """Words for what the wider request lacks."""
    names = [field[0] for field in request.fields if field not in wider.fields]
    if request.scope and not wider.scope:
        names.insert(0, "scope")
    return f"the case's {' and '.join(names)}"
