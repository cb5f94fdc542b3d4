"""Which model offers which tier. Tests change `standin.catalog` to give the account more or less."""

CODEX_MODELS = """gpt-6.1-sol gpt-6.3-astra gpt-6.2-astra gpt-6.2-sol gpt-6.1-terra gpt-6-astra gpt-6-sol
    gpt-6-luna gpt-5.6-sol gpt-5.6-terra gpt-5.6-luna gpt-5.5"""
API_FAST_AND_FLEX = """gpt-6-astra gpt-6.1-sol gpt-6-sol gpt-6-luna gpt-5.6-sol gpt-5.6-terra gpt-5.6-luna
    gpt-5.5 gpt-5.4 gpt-5.4-mini gpt-5.2 gpt-5.1 gpt-5 gpt-5-mini o3 o4-mini"""
API_FAST_ONLY = """gpt-6.3-astra gpt-6.2-astra gpt-6.2-sol gpt-6.1-terra gpt-4.1 gpt-4.1-mini gpt-4.1-nano
    gpt-4o gpt-4o-2024-05-13 gpt-4o-mini"""
API_FLEX_ONLY = "gpt-5.5-pro gpt-5.4-pro gpt-5.4-nano gpt-5-nano"
TIER_NAMES = {"priority": "Fast", "ultrafast": "Ultrafast"}


class Catalog:
    def __init__(self):
        self.models = {}  # The Codex login's catalog, by slug.
        for slug in CODEX_MODELS.split():
            self.add(slug, use_responses_lite=slug != "gpt-5.5")
        self.add("gpt-daybreak-blue-latest", tiers=(), visibility="hide")
        self.add("gpt-daybreak-red-latest", tiers=(), visibility="hide", default_verbosity="high")
        self.api_fast = {*API_FAST_AND_FLEX.split(), *API_FAST_ONLY.split()}
        self.api_flex = {*API_FAST_AND_FLEX.split(), *API_FLEX_ONLY.split()}
        self.api_ultrafast = {
            "api.openai.com": {"gpt-6-astra", "gpt-6.1-sol", "gpt-6.2-astra", "gpt-6.2-sol"},
            "us.api.openai.com": {"gpt-6-astra", "gpt-6.1-sol", "gpt-6.2-astra", "gpt-6.2-sol"},
            "eu.api.openai.com": {"gpt-6.1-sol"},
        }

    def add(self, slug, *, tiers=("priority",), **fields):
        """Add a model to the Codex login's catalog, or replace it."""
        self.models[slug] = {
            "slug": slug,
            "display_name": slug.upper(),
            "description": "An invented description.",
            "visibility": "list",
            "priority": self.models.get(slug, {}).get("priority", len(self.models) + 1),
            "minimal_client_version": "0.153.0",
            "supported_in_api": True,
            "context_window": 500_000 if slug in ("gpt-6.1-sol", "gpt-6.2-sol") else 272_000,
            "max_context_window": 872_000,
            "input_modalities": ["text", "image"],
            "default_reasoning_level": "low",
            "supported_reasoning_levels": [
                {"effort": effort, "description": effort}
                for effort in ("low", "medium", "high", "xhigh", "max")
            ],
            "service_tiers": [
                {"id": tier, "name": TIER_NAMES.get(tier, tier), "description": tier} for tier in tiers
            ],
            "additional_speed_tiers": ["fast"] if "priority" in tiers else [],
            "default_service_tier": None,
            "support_verbosity": True,
            "default_verbosity": "low",
            "use_responses_lite": True,
            "prefer_websockets": True,
            "apply_patch_tool_type": "freeform",
            "web_search_tool_type": "text_and_image",
            # Codex CLI cannot read an entry without these.
            "shell_type": "shell_command",
            "base_instructions": "You are a coding agent.",
            "truncation_policy": {"mode": "tokens", "limit": 10_000},
            "experimental_supported_tools": [],
        } | fields

    def codex_tiers(self, model):
        return {tier["id"] for tier in self.models.get(model, {}).get("service_tiers", ())}

    def has_verbosity(self, model):
        if model in self.models:
            return self.models[model]["support_verbosity"]
        return not model.startswith(("gpt-4", "o3", "o4"))
