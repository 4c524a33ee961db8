"""One live experiment: commands in, frames out. It owns no thread, socket or clock."""
