"""The knowledge graph of the MCP reference memory server: lines of entities and relations."""

from dataclasses import dataclass, field

from center.messages import Phrase
from center.transfer.sources.reading import Reading


@dataclass
class _Entity:
    types: list[str] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)


def read(document: object, reading: Reading) -> None:
    entities: dict[str, _Entity] = {}
    relations = []
    for where, item in reading.items(
        document if isinstance(document, list) else [document], "line"
    ):
        kind, name = str(item.get("type")).lower(), item.get("name")
        observations = item.get("observations") or []
        if kind == "entity" and isinstance(name, str) and isinstance(observations, list):
            entity = entities.setdefault(name, _Entity())
            entity.types += [str(item["entitytype"])] if item.get("entitytype") else []
            entity.lines += map(str, observations)
        elif kind == "relation" and item.get("from") and item.get("to"):
            relation = item.get("relationtype") or "related to"
            relations.append((where, str(item["from"]), str(relation), str(item["to"])))
        else:
            reading.skip(where, Phrase("It is neither an entity nor a relation."))
    for where, start, relation, end in relations:
        # A relation that dangles is still a fact, so it stays as text with the end that exists.
        if not (holder := entities.get(start) or entities.get(end)):
            reading.skip(
                where, Phrase("Neither {start} nor {end} is an entity.", start=start, end=end)
            )
            continue
        holder.lines.append(f"{start} {relation} {end}")
        if start in entities and end in entities:
            holder.targets.append(end)
    for name, entity in entities.items():
        reading.add(
            name,
            key=f"mcp-memory:{reading.name}/{name}",
            title=name,
            body="\n".join(f"- {line}" for line in dict.fromkeys(entity.lines)),
            source="mcp-memory",
            category=next(iter(entity.types), None),
            tags=list(dict.fromkeys(entity.types)),
            link_keys=[f"mcp-memory:{reading.name}/{end}" for end in dict.fromkeys(entity.targets)],
        )
