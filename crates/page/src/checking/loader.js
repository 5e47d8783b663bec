// Hands the evidence and the reader's keys to the module, and shows what the module draws. No check is made here.
(async () => {
  const element = (id) => document.getElementById(id);
  const unchecked = element("result").innerHTML;
  let evidence = element("evidence") && { name: "this page", bytes: new TextEncoder().encode(element("evidence").textContent) };

  const title = document.title;
  const showResultInTitle = () => (document.title = `${element("verdict").querySelector("h2").textContent} · ${title}`);

  // Whatever goes wrong, an earlier result must not stay on the page.
  function giveUp(cause) {
    element("result").innerHTML = unchecked;
    element("verdict").className = "banner bad";
    element("verdict").querySelector("p").textContent = `The check could not run: ${cause}`;
    showResultInTitle();
  }

  async function load() {
    const decoded = atob(element("module").textContent);
    const packed = new Uint8Array(decoded.length);
    for (let index = 0; index < decoded.length; index++) packed[index] = decoded.charCodeAt(index);
    const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
    await wasm_bindgen({ module_or_path: await new Response(unpacked).arrayBuffer() });
  }

  const loaded = load();
  let checkedUnder;

  async function check(isNewEvidence) {
    try {
      await loaded;
      const typed = element("keys").value;
      const problem = wasm_bindgen.key_problem(typed);
      element("key-error").textContent = problem ?? "";
      const keys = problem ? "" : typed;
      if (evidence && (isNewEvidence || keys !== checkedUnder)) {
        element("result").innerHTML = wasm_bindgen.draw(evidence.name, evidence.bytes, keys, Date.now() / 1000);
        checkedUnder = keys;
      }
      showResultInTitle();
    } catch (cause) {
      giveUp(cause);
    }
  }

  async function open(file) {
    if (!file) return;
    try {
      evidence = undefined;
      evidence = { name: file.name, bytes: new Uint8Array(await file.arrayBuffer()) };
      await check(true);
    } catch (cause) {
      giveUp(cause);
    }
  }

  element("keys").addEventListener("input", () => check(false));
  if (element("file")) {
    element("file").addEventListener("change", (event) => open(event.target.files[0]));
    document.addEventListener("dragover", (event) => event.preventDefault());
    document.addEventListener("drop", (event) => {
      const files = event.dataTransfer.files;
      if (files.length === 0) return;
      event.preventDefault();
      element("file").files = files;
      open(files[0]);
    });
  }
  await check(true);
})();
