"""What the generators share: tables, and lists of names."""

import re


def table(headings, rows):
    def line(cells):
        return "| " + " | ".join(one_line(cell).replace("|", r"\|") for cell in cells) + " |\n"

    return line(headings) + "|---" * len(headings) + "|\n" + "".join(map(line, rows))


def one_line(text):
    return " ".join((text or "").split())


def first_sentence(text):
    return re.split(r"(?<=[.?]) ", one_line(text), maxsplit=1)[0]


def codes(names):
    return ", ".join(f"`{name}`" for name in names)


def with_groups(names, groups):
    """The names, with each group that they include whole shown by its own name, in italics. Larger groups go first."""
    rest, found = list(names), []
    for group, members in sorted(groups.items(), key=lambda item: -len(item[1])):
        if set(members) <= set(rest):
            found.append(f"*{group}*")
            rest = [name for name in rest if name not in members]
    return ", ".join([*(f"`{name}`" for name in rest), *found])


def group_list(groups):
    """Explains the italics of `with_groups`. A group may itself include a smaller one."""
    lines = []
    for group, members in groups.items():
        smaller = {name: others for name, others in groups.items() if len(others) < len(members)}
        lines.append(f"- *{group}*: {with_groups(members, smaller)}\n")
    return "".join(lines)
