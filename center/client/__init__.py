"""What runs on a user's machine: the typed client, a device, its approver, and key stores."""

from center.client.center_client import CenterClient, PublicKey, center_origin

__all__ = ["CenterClient", "PublicKey", "center_origin"]
