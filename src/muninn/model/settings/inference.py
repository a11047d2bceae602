"""The embedder and the LLM."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from muninn.model.settings.section import EndpointSettings, Name, Seconds

Pooling = Literal["mean", "cls", "max", "last"]


MODEL_KEYS = frozenset(
    {"model", "file", "revision", "dimension", "pooling", "max_length", "query_prefix", "passage_prefix"}
)
"""The keys of `[embedding]` that, with `provider`, decide what the vectors are."""


_KEYS_WITHOUT_MEANING = {
    "onnx": {"base_url"},
    "openai": {"file", "revision", "pooling"},
    "none": {"base_url", *MODEL_KEYS} - {"model", "dimension"},
}


class EmbeddingSettings(EndpointSettings):
    """Which embedder to use. A key left at None takes its value from the model."""

    provider: Literal["onnx", "openai", "none"] = "onnx"
    """`onnx` embeds in this process, `openai` calls any compatible service, and `none` takes your own vectors."""
    model: Name | None = None
    """A name on the hub, a local folder or file, or a service's model. For `none`, a label of your choice. By
    default, `Xenova/all-MiniLM-L6-v2`; `text-embedding-3-small` for OpenAI."""
    file: Name | None = None
    """`onnx`: the graph within the model. By default, `onnx/model.onnx` or `model.onnx`."""
    revision: Name | None = None
    """`onnx`: a branch, tag or commit on the hub. By default, `main`."""
    dimension: Annotated[int, Field(ge=1, le=16_384)] | None = None
    """The size of a vector. It is checked against the model. `none` needs it. By default, the model's."""
    pooling: Pooling | None = None
    """`onnx`: how the tokens' vectors become one. By default the model's way, else `mean`."""
    max_length: Annotated[int, Field(ge=8, le=131_072)] | None = None
    """Tokens read of each text. For `openai` it counts UTF-8 bytes, and is 8,191. By default, the model's."""
    query_prefix: str | None = None
    """Put before a question. By default, the model's."""
    passage_prefix: str | None = None
    """Put before a stored text. By default, the model's."""
    threads: Annotated[int, Field(ge=1, le=256)] | None = None
    """`onnx`: texts of one batch that are embedded at once. By default, the cores, up to 8."""
    batch_size: Annotated[int, Field(ge=1, le=2048)] | None = None
    """`openai`: texts in a request. By default, 512; 32 with a `base_url`."""

    @property
    def chosen(self) -> bool:
        """Whether the user picked an embedder. A key, an address or a thread count alone picks none."""
        return not self.model_fields_set.isdisjoint({"provider", *MODEL_KEYS})

    @model_validator(mode="after")
    def _fits_the_provider(self) -> Self:
        for key in sorted(_KEYS_WITHOUT_MEANING[self.provider]):
            if getattr(self, key) is not None:
                raise ValueError(f"{key} has no meaning for provider {self.provider!r}. Change one of them")
        if self.provider == "none" and self.dimension is None:
            raise ValueError("provider 'none' needs dimension, the size of the vectors that you will give")
        if self.provider == "openai" and self.base_url and self.model is None:
            raise ValueError("base_url needs model, the name of one of that service's embedding models")
        return self


class LlmSettings(EndpointSettings):
    model: Name | None = None
    """A chat model. Naming one turns the LLM on. A function passed as `llm=` wins over it."""
    timeout: Seconds = 120
    """Seconds of silence that end a request."""
    retries: Annotated[int, Field(ge=0, le=10)] = 1
    """Further requests within one attempt."""
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    """By default, the service's."""
    json_mode: bool = True
    """Ask for the reply by a JSON schema, or as a JSON object or plain text if the service refuses that. With
    `false`, always as plain text."""
    context_tokens: Annotated[int, Field(ge=1024)] | None = None
    """The context that the model is run with. A prompt takes up to three quarters of it. By default 4,096 with a
    `base_url`, and otherwise no limit."""

    @model_validator(mode="after")
    def _names_a_model(self) -> Self:
        if self.base_url and self.model is None:
            raise ValueError("base_url needs model, the name of one of that service's chat models")
        return self
