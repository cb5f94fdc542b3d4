"""Settings for the tools."""

from typing import Literal

from pitap.settings.base import ANY, ONLY_LOWER, ONLY_OFF, ProjectRule, Section, no_higher, setting

Quality = Literal["auto", "low", "medium", "high"]
Background = Literal["auto", "opaque", "transparent"]
ImageFormat = Literal["png", "jpeg", "webp"]
SaveMode = Literal["project", "global", "custom", "none"]
SearchMode = Literal["cached", "indexed", "live"]
Amount = Literal["low", "medium", "high"]
Length = Literal["short", "medium", "long"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh", "max"]
IMAGE_MODEL = r"^gpt-image-[\w.-]{1,60}$"

# `auto` may turn out as any quality, so only `low` is surely no dearer, and only `high` no cheaper.
_CHEAPER_QUALITY = ProjectRule("only cheaper", lambda wanted, own: wanted in ("low", own) or own == "high")
_IN_PROJECT = ProjectRule("only `project`", lambda wanted, own: wanted == "project" and own != "none")


class ToolSettings(Section):
    """What applies to all of the tools."""

    other_providers: bool = setting(
        False,
        "Offer image, search and ask to pi's models that do not run on a ChatGPT subscription.",
        project=ONLY_OFF,
    )
    apply_patch: Literal["auto", "on", "off"] = setting(
        "auto",
        "Offer `apply_patch` to models; `auto` is for Codex models.",
        project=no_higher("off", "auto", "on"),
    )
    view_image: bool = setting(False, "Offer `view_image` to models.", project=ANY)


class ImageSettings(Section):
    """The tool that makes and edits images."""

    enabled: bool = setting(True, "Offer `openai_image` to models.", project=ONLY_OFF)
    model: str = setting("gpt-image-2.6-flare", "The image model.", pattern=IMAGE_MODEL)
    quality: Quality = setting("auto", "The quality to ask for.", project=_CHEAPER_QUALITY)
    format: ImageFormat = setting("png", "The format of saved images.", project=ANY)
    save: SaveMode = setting("project", "Where images are saved.", project=_IN_PROJECT)
    save_dir: str = setting("", "The folder for `custom`, if `PI_IMAGE_SAVE_DIR` is not set.")
    timeout: float = setting(180, "Seconds to wait for an image.", ge=1, le=1800)


class SearchSettings(Section):
    """The web search tool."""

    enabled: bool = setting(True, "Offer `openai_websearch` to models.", project=ONLY_OFF)
    mode: Literal["auto", SearchMode] = setting(
        "auto",
        "Where results come from; `auto` lets each call choose, and starts from `indexed`.",
        project=no_higher("cached", "indexed", "auto", "live"),
    )
    context_size: Amount = setting(
        "medium", "How much of each source is returned.", project=no_higher("low", "medium", "high")
    )
    response_length: Length = setting(
        "short", "How many results are returned.", project=no_higher("short", "medium", "long")
    )
    model: str = setting("", "The model named in requests; if empty, the session's or `gpt-5.6-luna`.")
    effort: Literal["default", Effort] = setting(
        "default", "Reasoning effort, sent with the query as input; `default` sends neither."
    )
    max_output_tokens: int = setting(
        10_000, "The most tokens in a reply.", project=ONLY_LOWER, ge=256, le=100_000
    )
    timeout: float = setting(25, "Seconds to wait for a search.", ge=1, le=120)


class AskSettings(Section):
    """The tool that puts a question to another model."""

    enabled: bool = setting(False, "Offer `codex_ask` to models.", project=ONLY_OFF)
    model: str = setting("", "The model to ask, as `id` or `provider/id`; if empty, the one in use.")
    effort: Literal["default", Effort] = setting("default", "Reasoning effort; `default` is the model's.")
    timeout: float = setting(900, "Seconds to wait for a whole answer.", ge=1, le=7200)


class DecideSettings(Section):
    """The classifier tool."""

    enabled: bool = setting(False, "Offer `openai_decide` to models.", project=ONLY_OFF)
    model: str = setting("", "The classifier, as `provider/id`. `pitap decide models` lists them.")
    timeout: float = setting(10, "Seconds to wait for a decision.", ge=1, le=60)
