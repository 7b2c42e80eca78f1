"""The rules again, by brute force in 60-digit decimals. Shares no code with main.py."""

import json
from decimal import Decimal, localcontext


def exact_report(text, independent=False):
    """The report for a valid day file, with its figures not yet rounded."""
    day = json.loads(text, parse_float=Decimal, parse_int=Decimal)
    warehouses, starts = places(day["warehouses"]), places(day["agents"])
    starts.update(places(day.get("new_agents", [])))
    waits = {str(entry["id"]): entry["joins_after"] for entry in day.get("new_agents", [])}
    position, trips = dict(starts), {agent: [] for agent in sorted(starts)}
    with localcontext() as context:
        context.prec = 60
        for index, package in enumerate(day["packages"]):
            pickup = warehouses[str(package.get("warehouse", package.get("warehouse_id")))]
            on_duty = [agent for agent in starts if waits.get(agent, 0) <= index]
            _, agent = min((square(starts[agent], pickup), agent) for agent in on_duty)
            legs = square(position[agent], pickup), square(pickup, package["destination"])
            trips[agent].append(legs[0].sqrt() + legs[1].sqrt())
            position[agent] = starts[agent] if independent else package["destination"]
        report = {agent: row(lengths) for agent, lengths in trips.items()}
    busy = [agent for agent in trips if trips[agent]]
    busy.sort(key=lambda agent: (round(report[agent]["efficiency"], 40), -len(trips[agent])))
    return {**report, "best_agent": busy[0] if busy else None}


def row(lengths):
    total = sum(lengths, Decimal(0))
    efficiency = total / max(len(lengths), 1)
    return {"packages_delivered": len(lengths), "total_distance": total, "efficiency": efficiency}


def places(section):
    if isinstance(section, dict):
        return section
    return {str(entry["id"]): entry["location"] for entry in section}


def square(a, b):
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2
