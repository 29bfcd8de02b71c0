import { Refusal, session } from "../api.js";
import { h } from "../dom.js";
import { field, form, textBox } from "../ui/forms.js";
import { failure, heading } from "../ui/parts.js";

export function signInPage(proceed, refusal) {
  const key = textBox("key", null, { type: "password", required: true, "data-first": true });

  async function submit() {
    // A browser refuses to send other characters in a header.
    if (!/^[!-~]+$/.test(key.value.trim())) throw new Refusal("this is not a key; paste it again.", "key");
    session.key = key.value.trim();
    await proceed();
  }

  return h("div.card.door",
    heading("Sign in", "This service needs a key. It is kept in this tab, until you close it or sign out."),
    refusal && failure(refusal),
    form("Sign in", submit,
      field("Key", key, ["An administrator makes one with ", h("code", "wayin keys create"), "."])));
}
