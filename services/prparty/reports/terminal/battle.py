"""The role play: each character's turn, the boss's HP, and the dialogues."""

from rich.text import Text

from prparty.domain.party import MEMBERS
from prparty.reports import wording
from prparty.reports.terminal.colours import CHARACTER_COLOURS
from prparty.reports.terminal.finding import quoted, show_finding
from prparty.reports.terminal.screen import Screen, line, words
from prparty.scoring.damage import BLOCKING_DAMAGE, CHANGES_DAMAGE, FULL_HP, hp_after
from prparty.v1.event_pb2 import CharacterEnd, CharacterFinding
from prparty.v1.finding_pb2 import Character, Dialogue

WIDEST_BAR = 40


def hp_bar(screen: Screen, damage: int, just_dealt: int = 0) -> Text:
    """What was just dealt shows in red, between what is left and what was lost before."""
    cells = max(min(screen.width - 24, WIDEST_BAR), 5)
    hp = hp_after(damage)
    left, before = (-(-points * cells // FULL_HP) for points in (hp, hp_after(damage - just_dealt)))
    colour = "red" if damage >= BLOCKING_DAMAGE else "yellow" if damage >= CHANGES_DAMAGE else "green"
    return Text.assemble(
        ("HP ", "bold"),
        (screen.glyphs.full * left, colour),
        (screen.glyphs.empty * (before - left), "red"),
        (screen.glyphs.empty * (cells - before), "dim"),
        (f" {hp}/{FULL_HP}", f"bold {colour}"),
        (f"  -{just_dealt}" if just_dealt else "", "red"),
    )


class Battle:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._damage = 0
        self._spoken: set[Character.ValueType] = set()
        self._after_miss = False
        self.shown: set[str] = set()  # ids of the findings that were shown in full

    def strike(self, event: CharacterFinding) -> None:
        screen, character, finding = self._screen, event.character_id, event.finding
        if character not in self._spoken:
            self._spoken.add(character)
            screen.heading(_name(character), "  ", self._rank(character), style=CHARACTER_COLOURS[character])
        voice = wording.voice_of(finding, character)
        if not finding.characters or finding.characters[0] == character:
            self.shown.add(finding.id)
            show_finding(screen, finding, blow=True, voice=voice)
            return
        screen.space()
        owner = _name(finding.characters[0])
        screen.write("Joins ", owner, " on ", line(wording.location(finding), "underline"), indent="  ")
        screen.write(quoted(screen, voice) if voice else words(finding.title), indent="  ")

    def end_turn(self, event: CharacterEnd, *, timed_out: bool) -> None:
        screen, character = self._screen, event.character_id
        missed = character not in self._spoken and not timed_out
        if not (missed and self._after_miss):
            screen.space()
        self._after_miss = missed
        if missed:
            padding = " " * (8 - len(MEMBERS[character].name))
            screen.write(_name(character), padding, "misses  ", self._rank(character), indent="   ")
        if timed_out:
            note = " is still thinking. The findings count all the same."
            screen.write(_name(character), line(note, "italic"), indent="   ")
        if event.total_damage:
            self._damage += event.total_damage
            screen.row("   ", hp_bar(screen, self._damage, event.total_damage))

    def talk(self, dialogue: Dialogue) -> None:
        screen = self._screen
        screen.heading(line("The party confers", "bold"), "  ", line(dialogue.topic, "dim"))
        screen.space()
        for exchange in dialogue.exchanges:
            name = Text.assemble("   ", _name(getattr(exchange, "from")))
            name.align("left", 11)
            screen.write(words(exchange.text), indent=name, hang=" " * len(name))

    def _rank(self, character: Character.ValueType) -> Text:
        member = MEMBERS[character]
        return line(self._screen.dotted(member.character_class, f"Lv {member.level}"), "dim")


def _name(character: Character.ValueType) -> Text:
    return line(MEMBERS[character].name, f"bold {CHARACTER_COLOURS[character]}")
