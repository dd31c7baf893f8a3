// The battle: the title, each character's turn, and the boss's HP.

import { byId, fill } from "./dom.js";
import { RULES } from "./wording.js";

export const nameOf = (character) => byId(`hero-${character}`).querySelector("b").textContent;

export function showTitle(title, facts) {
  fill(byId("kicker"), "A pull request draws near");
  fill(byId("title"), title);
  fill(byId("facts"), facts);
  document.title = `${byId("title").textContent} · PR Party`;
}

export function showThinking(character) {
  setTurn(character, "thinking", "Thinking…");
}

/** Takes a CharacterResult. */
export function showTurn({ character_id, action, total_damage, finding_ids, timed_out }) {
  const damage = total_damage ? ` −${total_damage}` : "";
  if (timed_out) setTurn(character_id, "timeout", `Still thinking${damage}`);
  else if (finding_ids.length === 0) setTurn(character_id, "miss", "miss");
  else setTurn(character_id, "strike", total_damage ? RULES.actions[action] + damage : "speaks");
}

export function showDamage(damage) {
  const hp = Math.max(0, byId("hp-bar").max - damage);
  byId("hp").textContent = byId("hp-bar").value = hp;
  byId("stage").dataset.health = damage >= RULES.blockingDamage ? "dying" : damage >= RULES.changesDamage ? "wounded" : "";
}

export function shakeBoss() {
  const boss = document.querySelector(".boss");
  boss.classList.add("hit");
  boss.onanimationend = () => boss.classList.remove("hit");
}

/** A review that was cut short leaves some characters without a turn. */
export function showEnd(result) {
  for (const hero of document.querySelectorAll('[data-turn="thinking"]')) setTurn(hero.id.replace("hero-", ""), "", "");
  result.characters.forEach(showTurn);
  showDamage(result.total_damage);
  byId("stage").dataset.verdict = result.verdict;
}

function setTurn(character, state, label) {
  const hero = byId(`hero-${character}`);
  hero.dataset.turn = state;
  fill(hero.querySelector(".turn"), label);
}
