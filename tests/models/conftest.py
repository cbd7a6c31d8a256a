from tests.support.real_models import llama, ollama

__all__ = ["llama", "ollama"]
