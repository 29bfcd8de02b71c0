// The shell: signing in, and showing the page that the address names.

import { get, session } from "./api.js";
import { fill, h } from "./dom.js";
import { jobPage } from "./pages/job.js";
import { jobsPage } from "./pages/jobs.js";
import { modelPage } from "./pages/model.js";
import { modelsPage } from "./pages/models.js";
import { registerPage } from "./pages/register.js";
import { signInPage } from "./pages/sign-in.js";
import { tablesPage } from "./pages/tables.js";
import { tryPage } from "./pages/try.js";
import { adjustPage } from "./starts/adjustment.js";
import { auditPage } from "./starts/audit.js";
import { comparePage } from "./starts/comparison.js";
import { trainPage } from "./starts/training.js";
import { empty, failure, heading, link, loading } from "./ui/parts.js";

// Each is [page, section, the scope that its calls need]. The scope only spares a call that the server would refuse.
const ROUTES = new Map([
  ["models", [modelsPage, "models", "app"]],
  ["model", [modelPage, "models", "app"]],
  ["register", [registerPage, "models", "admin"]],
  ["try", [tryPage, "try", "app"]],
  ["jobs", [jobsPage, "jobs", "auditor"]],
  ["job", [jobPage, "jobs", "auditor"]],
  ["audit", [auditPage, "jobs", "auditor"]],
  ["train", [trainPage, "jobs", "admin"]],
  ["adjust", [adjustPage, "jobs", "admin"]],
  ["compare", [comparePage, "compare", "auditor"]],
  ["tables", [tablesPage, "tables", "auditor"]],
]);

const main = document.querySelector("main");
let visit = null;

async function show(refusal) {
  const isFirst = !visit;
  visit?.abort();
  const { signal } = (visit = new AbortController());
  fill(main, loading());
  const content = await page(signal, refusal).catch((error) => [
    heading("This page could not be shown"),
    failure(error, () => show()),
  ]);
  if (signal.aborted) return;
  fill(main, content);
  const { key, scopes } = session.access ?? {};
  fill(document.getElementById("account"), key && [
    h("span.who", `${key} · ${scopes.at(-1)}`),
    h("button.quiet", { onclick: () => signOut() }, "Sign out"),
  ]);
  document.title = `${main.querySelector("h1").textContent} · Wayin`;
  scrollTo(0, 0);
  (main.querySelector("[data-first]") ?? (isFirst ? null : main.querySelector("h1")))?.focus({ preventScroll: true });
}

async function page(signal, refusal) {
  if (!session.access) {
    if (!session.key && (await get("console/setup.json", signal)).needs_keys) return signInPage(() => show(), refusal);
    try {
      session.access = await get("v1/access", signal);
    } catch (error) {
      if (error.status !== 401) throw error;
      session.key = null;
      return signInPage(() => show(), error);
    }
  }
  const [name, ...ids] = location.hash.split("/").slice(1);
  const [render, section, scope] = ROUTES.get(name || "models") ?? [];
  for (const tab of document.querySelectorAll("nav a")) tab.ariaCurrent = tab.hash === `#/${section}` ? "page" : null;
  const back = link("#/models", "Back to the models");
  if (!render) return [heading("No such page"), empty("Nothing is here", "The link may be cut short.", back)];
  const id = ids[0] ? decodeURIComponent(ids[0]) : undefined;
  if (session.may(scope)) return render({ signal, id, ids, reload: () => show() });
  const held = `This needs a key with the scope “${scope}”, and yours has “${session.access.scopes.at(-1)}”.`;
  return [heading("Your key does not open this page"), empty(held, "Ask an administrator for one.", back)];
}

function signOut(refusal) {
  session.key = session.access = null;
  show(refusal);
}

session.onRefused = signOut;
document.getElementById("skip").addEventListener("click", () => main.focus());
addEventListener("hashchange", () => show());
show();
