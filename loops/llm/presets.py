"""The providers that the connection form offers."""

from dataclasses import dataclass

from loops.i18n import gettext as _
from loops.llm.types import Wire


@dataclass(frozen=True, slots=True)
class Preset:
    key: str
    label: str
    base_url: str
    wire: Wire = "chat"
    local: bool = False  # priced at zero
    needs_key: bool = True
    concurrency: int = 256

    @property
    def hint(self) -> str:
        return {
            "anthropic": _(
                "This endpoint does not cache prompts. For long loops, Claude costs less through OpenRouter."
            ),
            "dashscope": _("In mainland China, remove -intl from the address."),
            "ollama": _(
                "Start Ollama with OLLAMA_CONTEXT_LENGTH=64000, or it silently drops the start of long prompts."
            ),
            "llamacpp": _("Start llama-server with --jinja, so that the model can call tools."),
            "vllm": _("Start vLLM with --enable-auto-tool-choice and --tool-call-parser."),
            "lmstudio": _("Start LM Studio's local server, and load a model that can call tools."),
        }.get(self.key, "")


def _local(key: str, label: str, port: int, concurrency: int = 2) -> Preset:
    return Preset(key, label, f"http://localhost:{port}/v1", local=True, needs_key=False, concurrency=concurrency)


PRESETS = (
    Preset("openai", "OpenAI", "https://api.openai.com/v1", wire="responses"),
    Preset("anthropic", "Anthropic", "https://api.anthropic.com/v1/"),
    Preset("gemini", "Gemini", "https://generativelanguage.googleapis.com/v1beta/openai/"),
    Preset("deepseek", "DeepSeek", "https://api.deepseek.com"),
    Preset("openrouter", "OpenRouter", "https://openrouter.ai/api/v1"),
    Preset("mistral", "Mistral", "https://api.mistral.ai/v1"),
    Preset("groq", "Groq", "https://api.groq.com/openai/v1"),
    Preset("dashscope", "DashScope", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
    _local("ollama", "Ollama", 11434),
    _local("llamacpp", "llama.cpp", 8080),
    _local("vllm", "vLLM", 8000, concurrency=8),
    _local("lmstudio", "LM Studio", 1234),
)
