from tests.real.models.servers import llama, ollama

__all__ = ["llama", "ollama"]
