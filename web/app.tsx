import { effect } from "@preact/signals";
import { render } from "preact";
import { AppState } from "./state/app-state.ts";
import { Page, titleOf } from "./view/page.tsx";

/** Other clients make sessions too, and no event tells of that. */
const LIST_REFRESH_MS = 15_000;

const app = new AppState();

addEventListener("hashchange", () => app.openFromUrl());
document.addEventListener("visibilitychange", () => {
  app.isInView.value = !document.hidden;
  app.refresh();
});
setInterval(() => app.refresh(), LIST_REFRESH_MS);
effect(() => {
  const session = app.session.value;
  const mark = session?.questions.value.length ? "● " : "";
  document.title = session ? `${mark}${session.title.value ?? titleOf(app)} · Pinion` : "Pinion";
});

void app.openFromUrl();
document.body.replaceChildren();
render(<Page app={app} />, document.body);
