"""Registers Gleanwell with Airflow as a provider."""


def provider_info() -> dict[str, object]:
    return {
        "package-name": "gleanwell",
        "name": "Gleanwell",
        "description": "From a sentence to checked rows: web collection that gives right rows or a clear refusal.",
        "plugins": [{"name": "gleanwell", "plugin-class": "gleanwell.ui.plugin.GleanwellPlugin"}],
    }
