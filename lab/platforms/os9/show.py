"""OS9's show commands, laid out as real switches print them."""

from lab.platforms.os9.session import Os9Session, commands
from lab.platforms.os9.switch import KINDS, Os9Switch, short_name


@commands.read("exec", "show running-config")
def running(session: Os9Session) -> str:
    return "Current Configuration ...\n" + session.device.tree.render(" ")


@commands.read("exec", "show startup-config")
def startup(session: Os9Session) -> str:
    return session.device.startup.render(" ")


@commands.read("exec", "show version")
def version(session: Os9Session) -> str:
    switch = session.device
    hours, minutes = divmod(int(switch.uptime_seconds()) // 60, 60)
    return f"""{switch.system_description}
Dell EMC Operating System Version:  2.0
Dell EMC Application Software Version:  {switch.version}
Dell EMC Networking OS uptime is {hours // 168} week(s), {hours // 24 % 7} day(s), {hours % 24} hour(s), \
{minutes} minute(s)

System image file is "system://A"

System Type: {switch.model}
"""


@commands.read("exec", "show inventory")
def inventory(session: Os9Session) -> str:
    switch = session.device
    tag = switch.mac().replace(":", "")[-7:].upper()
    return f"""System Type            : {switch.model}
Software Version       : {switch.version}

Unit Type               Serial Number  Part Number  Rev  Piece Part ID            Rev  Svc Tag  Exprs Svc Code
{"-" * 110}
* 1  {switch.model:<19}NA             0LAB00       A00  CN-0LAB00-00000-000-0001 A00  {tag}  100 000 000 01

 * - Management Unit
"""


@commands.read("exec", "show qos dot1p-queue-mapping")
def queue_mapping(session: Os9Session) -> str:
    return f"Dot1p Priority : 0 1 2 3 4 5 6 7\n         Queue : {' '.join(map(str, session.device.queues))}"


def _interface(switch: Os9Switch, port: str) -> str:
    count, up = switch.counters(port), switch.link_up(port)
    admin = "down" if switch.interface(port).child("shutdown") else "up"
    return f"""{port} is {admin}, line protocol is {"up" if up else "down"}
Hardware is DellEth, address is {switch.mac(port)}
    Current address is {switch.mac(port)}
MTU {switch.link_mtu(port)} bytes, IP MTU {switch.ip_mtu(port)} bytes
LineSpeed {KINDS[port.split()[0]][1]} Mbit
Flowcontrol {switch.flowcontrol(port)}
Queueing strategy: fifo
Input Statistics:
     {count("rx_packets")} packets, {count("rx_bytes")} bytes
     0 runts, {count("oversize")} giants, {count("rx_global_pause")} throttles
     {count("crc_errors")} CRC, 0 overrun, {count("rx_drops")} discarded
Output Statistics:
     {count("tx_packets")} packets, {count("tx_bytes")} bytes, 0 underruns
     {count("tx_global_pause")} throttles, {count("tx_drops")} discarded, 0 collisions, 0 wreddrops
Time since last interface status change: 00:10:00

"""


@commands.read("exec", "show interfaces")
def interfaces(session: Os9Session) -> str:
    return "\n".join(_interface(session.device, port) for port in session.device.data_ports)


@commands.read("exec", "show interfaces <ports> pfc statistics")
def pfc_statistics(session: Os9Session, ports: list[str]) -> str:
    rows = ["Interface  Priority  Rx XOFF Frames  Rx Total Frames  Tx Total Frames", "-" * 70]
    for port in ports:
        session.device.interface(port)
        count = session.device.counters(port)
        for priority in range(8):
            heard, sent = count("rx_pfc", priority), count("tx_pfc", priority)
            rows.append(f"{short_name(port):<10} P{priority:<8} {heard:<15} {heard:<16} {sent}")
    return "\n".join(rows)


@commands.read("exec", "show lldp neighbors detail")
def neighbours(session: Os9Session) -> str:
    return "\n".join(
        f"""{"=" * 72}
 Local Interface {short_name(port)} has 1 neighbor
  The neighbors are given below:
  {"-" * 71}

    Remote Chassis ID Subtype: Mac address (4)
    Remote Chassis ID:  {heard.chassis_mac}
    Remote Port Subtype:  Interface name (5)
    Remote Port ID:  {heard.port}
    Local Port ID: {port}
    Remote TTL:  120
    Remote System Name:  {heard.system_name}
    Remote Management Address (IPv4):  {heard.management_address}
    Remote System Desc:  {heard.system_description}
   {"-" * 75}
"""
        for port in session.device.data_ports
        if (heard := session.device.neighbour(port))
    )
