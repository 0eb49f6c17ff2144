"""What each fault means to a person, and what to do about it."""

from loops.i18n import gettext as _


def _explanations() -> dict[str, tuple[str, str]]:
    return {
        "unreachable": (
            _("The model's server could not be reached."),
            _("Check that the server is running and that the connection's base URL is right."),
        ),
        "private_address": (
            _("The model's address is not public, so qloop did not connect to it."),
            _("Ask the operator to add the address to QLOOP_ALLOW_PRIVATE."),
        ),
        "tls_error": (
            _("No secure connection to the model's server could be made."),
            _("Check the server's certificate, and whether the base URL should start with http:// instead."),
        ),
        "redirected": (
            _("The model's address redirects elsewhere, and qloop does not send a key after a redirect."),
            _("Set the connection's base URL to the final address."),
        ),
        "not_an_api": (
            _("The connection's address answers with a web page or something else that is not a model API."),
            _("Use the provider's API address as the base URL. It usually ends in /v1."),
        ),
        "wrong_address": (
            _("There is no model API at the connection's address."),
            _("Check the base URL, which usually ends in /v1, and the connection's “Protocol”."),
        ),
        "not_streamed": (
            _("The server did not stream its answer."),
            _("Turn streaming on in the server, or in the gateway in front of it."),
        ),
        "bad_key": (_("The provider refused the API key."), _("Enter a valid key in the connection's settings.")),
        "access_denied": (
            _("The provider denied access."),
            _("Check that the key may use this model from this server."),
        ),
        "no_quota": (
            _("The provider account has no credit or quota left."),
            _("Add credit or raise the spending limit with the provider."),
        ),
        "unknown_model": (
            _("The provider does not know this model."),
            _("Choose a model from the list in the connection's settings."),
        ),
        "tools_unsupported": (
            _("This model or server cannot call tools."),
            _("Choose a model that can, or start the server with tool calling turned on."),
        ),
        "needs_responses": (
            _("This model calls tools only through the Responses API, which this address does not offer."),
            _("Connect to the provider directly, or choose another model."),
        ),
        "context_overflow": (
            _("The conversation is too long for the model's context window."),
            _("Shorten the prompt, turn some tools off, or use a model with a larger window."),
        ),
        "content_filter": (
            _("The provider's content filter stopped the answer."),
            _("Reword the request, or use another model."),
        ),
        "bad_request": (
            _("The provider refused the request."),
            _("Check the model's name and the prompt preset's sampling settings."),
        ),
        "rate_limited": (
            _("The provider's rate limit was reached."),
            _("Try again later. If it happens often, lower the connection's “Requests at once”."),
        ),
        "overloaded": (_("The provider is overloaded."), _("Try again later, or name a fallback connection.")),
        "server_error": (_("The provider's server failed."), _("Try again later, or name a fallback connection.")),
        "malformed_call": (
            _("The model wrote a tool call that its provider could not read."),
            _("Try again, or use a model that is better with tools."),
        ),
        "broken_stream": (
            _("The model's answer broke off."),
            _("Try again. If it happens often, check the time-outs of any proxy in front of the server."),
        ),
        "stalled": (
            _("The model stopped sending its answer."),
            _("Try again later. A local server may need a smaller model or fewer “Requests at once”."),
        ),
        "bad_answer": (
            _("The provider's answer could not be read."),
            _("Check that the server is OpenAI-compatible, and the connection's “Protocol”."),
        ),
    }


def _explain(name: str) -> tuple[str, str]:
    return _explanations().get(name) or (_("The model request failed."), _("Test the connection in its settings."))


def advice(name: str) -> str:
    return _explain(name)[1]


def describe(name: str, words: str) -> str:
    """The cause, the provider's words and the advice, as one text."""
    cause, remedy = _explain(name)
    text = _("%(cause)s Details: “%(words)s” %(advice)s") if words else _("%(cause)s %(advice)s")
    return text % {"cause": cause, "words": words, "advice": remedy}
