"""Telegram notifications, sent from the outbox."""
