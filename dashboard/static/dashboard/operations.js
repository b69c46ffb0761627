// Opens the dialogs, and sends their forms to the API. The page itself then shows the operation's progress.

import { refresh } from "./live.js";

const dialog = document.getElementById("dialog");

function argumentsOf(form) {
  const valueOf = (input) => ({ checkbox: input.checked, number: input.valueAsNumber })[input.type] ?? input.value;
  return Object.fromEntries([...form.querySelectorAll("input")].map((input) => [input.name, valueOf(input)]));
}

/** Resolves to why the request was not accepted, or to empty text. */
async function send(form) {
  const proof = document.getElementById("csrf").value;
  try {
    const reply = await fetch(form.action, {
      method: "POST",
      headers: { "Content-Type": "application/json", "X-CSRFToken": proof },
      body: JSON.stringify(argumentsOf(form)),
    });
    return reply.ok ? "" : ((await reply.json()).error ?? `The answer was ${reply.status}.`);
  } catch {
    return "The controller did not answer. Look at the last operation before you ask again.";
  }
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!("operation" in form.dataset)) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  const refusal = await send(form);
  form.ariaBusy = null;
  const notice = form.querySelector("footer .notice") ?? document.getElementById("refusal");
  notice.hidden = !refusal;
  notice.lastElementChild.textContent = refusal;
  if (!refusal) dialog.close();
  refresh();
});

document.addEventListener("htmx:finally:request", ({ detail: { ctx } }) => {
  if (ctx.target === dialog && ctx.response?.status === 200 && !ctx.hx.refresh) dialog.showModal();
});

document.addEventListener("click", ({ target }) => {
  if (target.matches("[data-close]")) dialog.close();
  document.getElementById("refusal").hidden = true;
});
