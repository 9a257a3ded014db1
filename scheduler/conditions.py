"""What a due run may wait for. All of it is read from this machine: nothing is contacted."""

import ipaddress
import socket

import psutil

from scheduler.models import Task

NETWORK = "the network"
POWER = "mains power"
NETWORK_AFTER_SLEEP = "the network to return after sleep"

# Bridges and tunnels that stay up when the machine is offline.
_VIRTUAL = ("lo", "docker", "br-", "veth", "virbr", "vmnet", "vboxnet", "bridge", "utun", "tailscale", "wg")


def has_network() -> bool:
    up = {
        name for name, stats in psutil.net_if_stats().items() if stats.isup and not name.startswith(_VIRTUAL)
    }
    return any(
        not ipaddress.ip_address(address.address).is_link_local
        for name, addresses in psutil.net_if_addrs().items()
        for address in addresses
        if name in up and address.family in (socket.AF_INET, socket.AF_INET6)
    )


def has_mains_power() -> bool:
    battery = psutil.sensors_battery()
    return battery is None or battery.power_plugged is not False


def unmet(task: Task, *, just_woke: bool) -> str:
    """What the task's run has to wait for, in words. Blank if it can start."""
    if task.needs_power and not has_mains_power():
        return POWER
    if (task.needs_network or (just_woke and not task.is_reminder)) and not has_network():
        return NETWORK if task.needs_network else NETWORK_AFTER_SLEEP
    return ""
