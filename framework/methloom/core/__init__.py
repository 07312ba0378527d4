"""The core: data types, plugin interfaces, the registry and settings. It holds no science."""
