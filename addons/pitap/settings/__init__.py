"""Every setting, with its default. Each section is declared in the module of its subject."""

from pydantic import Field

from pitap.settings.base import Section, no_higher, setting
from pitap.settings.budget import BudgetSettings
from pitap.settings.limit import AlertSettings, LimitSettings
from pitap.settings.native import NativeSettings
from pitap.settings.pets import PetSettings
from pitap.settings.pi import FooterSettings, PiSettings
from pitap.settings.proxy import HistorySettings, ProxySettings
from pitap.settings.quota import ResetSettings, UsageSettings
from pitap.settings.tier import TIERS_BY_PRICE, ModelOverride, TemporaryTier, Tier, Verbosity
from pitap.settings.tools import AskSettings, DecideSettings, ImageSettings, SearchSettings, ToolSettings
from pitap.settings.voice import VoiceSettings


class Settings(Section):
    """Every setting."""

    tier: Tier = setting(
        "off", "The service tier; with `off` pitap sets none.", project=no_higher(*TIERS_BY_PRICE)
    )
    verbosity: Verbosity = setting(
        "default",
        "Answer detail; `default` leaves it to the client.",
        project=no_higher("low", "default", "medium", "high"),
    )
    temporary: TemporaryTier = Field(default_factory=TemporaryTier)
    models: dict[str, ModelOverride] = setting(
        {}, "Tiers and prices by model, or by `provider/model`, on top of what pitap knows."
    )
    proxy: ProxySettings = Field(default_factory=ProxySettings)
    history: HistorySettings = Field(default_factory=HistorySettings)
    usage: UsageSettings = Field(default_factory=UsageSettings)
    resets: ResetSettings = Field(default_factory=ResetSettings)
    budget: BudgetSettings = Field(default_factory=BudgetSettings)
    limit: LimitSettings = Field(default_factory=LimitSettings)
    alerts: AlertSettings = Field(default_factory=AlertSettings)
    tools: ToolSettings = Field(default_factory=ToolSettings)
    image: ImageSettings = Field(default_factory=ImageSettings)
    search: SearchSettings = Field(default_factory=SearchSettings)
    ask: AskSettings = Field(default_factory=AskSettings)
    decide: DecideSettings = Field(default_factory=DecideSettings)
    native: NativeSettings = Field(default_factory=NativeSettings)
    pi: PiSettings = Field(default_factory=PiSettings)
    footer: FooterSettings = Field(default_factory=FooterSettings)
    pets: PetSettings = Field(default_factory=PetSettings)
    voice: VoiceSettings = Field(default_factory=VoiceSettings)
