const HINTS = {
  tagger: "Type a text to tag.",
  srl: "Type a text to see who did what to whom.",
  seq2seq: "Type an input.",
  chatbot: "Say something.",
  asr: "Choose a recording.",
};
const $ = (id) => document.getElementById(id);
const form = document.querySelector("form");
const { recipe, name } = await (await fetch("health")).json();
const input = recipe === "asr" ? $("audio") : $("text");

async function post(body, type, accept) {
  const headers = { "Content-Type": type, Accept: accept };
  const response = await fetch("predict", { method: "POST", body, headers });
  if (!response.ok) throw new Error((await response.json()).error);
  return response;
}

async function chat() {
  const turns = [...[...$("turns").children].map((turn) => turn.textContent), input.value];
  const response = await post(JSON.stringify({ turns }), "application/json", "application/json");
  for (const textContent of [turns.at(-1), (await response.json()).text]) {
    $("turns").append(Object.assign(document.createElement("p"), { textContent, dir: "auto" }));
  }
  input.value = "";
  form.scrollIntoView({ block: "nearest" });
}

async function draw() {
  const isJson = !(recipe in HINTS) && input.value.trimStart().startsWith("{");
  const [body, type] = input.files
    ? [input.files[0], "application/octet-stream"]
    : [input.value, isJson ? "application/json" : "text/plain"];
  // The server has escaped all text in this.
  $("result").innerHTML = await (await post(body, type, "text/html")).text();
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if ($("send").disabled) return;
  $("send").disabled = true;
  $("error").textContent = $("result").textContent = "";
  try {
    await (recipe === "chatbot" ? chat() : draw());
  } catch (error) {
    $("error").textContent = error.message;
  }
  $("send").disabled = false;
});
$("text").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    form.requestSubmit();
  }
});
$("audio").addEventListener("change", () => form.requestSubmit());
$("again").addEventListener("click", () => $("turns").replaceChildren());

document.title = $("name").textContent = name;
$("recipe").textContent = `a tfkit ${recipe} model`;
$("hint").textContent = HINTS[recipe] ?? "Type an input, or a JSON object.";
$("hint").htmlFor = input.id;
for (const field of [$("text"), $("audio")]) field.hidden = field.disabled = field !== input;
$("again").hidden = recipe !== "chatbot";
form.hidden = false;
input.focus();
