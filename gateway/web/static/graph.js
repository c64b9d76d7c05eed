// Draws the graph page's links. D3 places the notes and follows the gestures.
(() => {
  const frame = document.getElementById("graph");
  const canvas = frame.querySelector("canvas");
  const pen = canvas.getContext("2d");
  const panel = frame.querySelector(".chosen");
  const finder = document.getElementById("graph-find");
  const { nodes, links } = JSON.parse(frame.dataset.drawing); // The most linked come first.
  const LABEL_HEIGHT = 16, LABEL_LENGTH = 28, REACH = 18, MARGIN = 44;

  let view = d3.zoomIdentity, width = 0, height = 0;
  let chosen = null, hovered = null, matches = null, labels = [];
  let isMovedByHand = false, isDrawDue = false;

  for (const node of nodes) node.near = new Set();
  for (const { source, target } of links) {
    nodes[source].near.add(nodes[target]);
    nodes[target].near.add(nodes[source]);
  }
  for (const node of nodes) {
    const letters = [...node.title];
    node.label = letters.length > LABEL_LENGTH ? `${letters.slice(0, LABEL_LENGTH - 1).join("")}…` : node.title;
    node.size = Math.min(3 + Math.sqrt(node.near.size), 12);
  }

  const tallness = canvas.clientHeight / canvas.clientWidth || 1;
  const layout = d3.forceSimulation(nodes)
    .force("links", d3.forceLink(links).distance(45))
    .force("apart", d3.forceManyBody().strength(-140))
    .force("room", d3.forceCollide(14))
    .force("x", d3.forceX().strength(0.08 * tallness))
    .force("y", d3.forceY().strength(0.08 / tallness))
    .alphaDecay(0.04)
    .stop();

  const zoom = d3.zoom().scaleExtent([0.05, 8]).clickDistance(5).on("zoom", (event) => {
    view = event.transform;
    isMovedByHand ||= Boolean(event.sourceEvent);
    redraw();
  });
  const surface = d3.select(canvas).call(zoom).on("dblclick.zoom", null);

  // In slices, so that a large graph never holds the page up.
  function settle() {
    const until = performance.now() + 30;
    while (layout.alpha() > layout.alphaMin() && performance.now() < until) layout.tick();
    isMovedByHand ? redraw() : fit();
    if (layout.alpha() > layout.alphaMin()) requestAnimationFrame(settle);
    else frame.dataset.settled = "";
  }

  function fit() {
    const shown = matches?.size ? [...matches].flatMap((node) => matches.size === 1 ? [node, ...node.near] : [node]) : nodes;
    const [left, right] = d3.extent(shown, (node) => node.x);
    const [top, bottom] = d3.extent(shown, (node) => node.y);
    const scale = Math.min((width - MARGIN) / (right - left), (height - 2 * MARGIN) / (bottom - top), 2.5);
    const centred = d3.zoomIdentity.translate(width / 2, height / 2).scale(scale);
    surface.call(zoom.transform, centred.translate(-(left + right) / 2, -(top + bottom) / 2));
  }

  function redraw() {
    if (!isDrawDue) requestAnimationFrame(draw);
    isDrawDue = true;
  }

  function draw() {
    isDrawDue = false;
    const style = getComputedStyle(frame);
    const colour = (name) => style.getPropertyValue(`--${name}`);
    const focus = hovered ?? chosen;
    const lit = focus ? new Set([focus, ...focus.near, ...(matches ?? [])]) : matches;
    pen.setTransform(canvas.width / width, 0, 0, canvas.height / height, 0, 0);
    pen.clearRect(0, 0, width, height);
    for (const node of nodes) {
      [node.left, node.top] = view.apply([node.x, node.y]);
      node.radius = node.size * Math.min(Math.max(Math.sqrt(view.k), 0.5), 1.4);
    }
    drawLinks(links, colour("edge"), lit ? 0.12 : links.length > 300 ? 0.25 : 0.6);
    drawLinks(links.filter((link) => link.source === focus || link.target === focus), colour("accent"), 0.9);
    for (const node of nodes) {
      pen.globalAlpha = !lit || lit.has(node) ? 1 : 0.2;
      pen.fillStyle = colour(node === focus || node.isCentre ? "warn" : node.kind === "memory" ? "accent" : "quiet");
      pen.beginPath();
      pen.arc(node.left, node.top, node.radius, 0, 2 * Math.PI);
      pen.fill();
    }
    pen.globalAlpha = 1;
    pen.font = `12px ${style.fontFamily}`;
    drawLabels(lit ? new Set([focus ?? [], nodes.filter((node) => lit.has(node))].flat()) : nodes, colour);
  }

  function drawLinks(some, colour, opacity) {
    Object.assign(pen, { strokeStyle: colour, globalAlpha: opacity, lineWidth: 1 });
    pen.beginPath();
    for (const { source, target } of some) {
      pen.moveTo(source.left, source.top);
      pen.lineTo(target.left, target.top);
    }
    pen.stroke();
  }

  // Names keep one size at every zoom. One that would cover an earlier one waits for more room.
  function drawLabels(wanted, colour) {
    const air = (wanted.size ?? wanted.length) > 80 ? 14 : 2;
    const covers = (a, b) => a.x < b.x + b.width + air && b.x < a.x + a.width + air && Math.abs(a.y - b.y) < LABEL_HEIGHT + air;
    labels = [];
    pen.textBaseline = "middle";
    for (const node of wanted) {
      if (node.left < 0 || node.left > width || node.top < 0 || node.top > height) continue;
      node.labelWidth ??= pen.measureText(node.label).width + 6;
      const x = Math.max(0, Math.min(node.left - node.labelWidth / 2, width - node.labelWidth));
      const label = [node.top + node.radius + 1, node.top - node.radius - 1 - LABEL_HEIGHT]
        .map((y) => ({ node, x, y, width: node.labelWidth }))
        .find((place) => !labels.some((other) => covers(place, other)));
      if (!label) continue;
      labels.push(label);
      Object.assign(pen, { fillStyle: colour("surface"), globalAlpha: 0.8 });
      pen.fillRect(x, label.y, label.width, LABEL_HEIGHT);
      Object.assign(pen, { fillStyle: colour("text"), globalAlpha: 1 });
      pen.fillText(node.label, x + 3, label.y + LABEL_HEIGHT / 2);
    }
  }

  function nodeAt(event) {
    const [x, y] = d3.pointer(event, canvas);
    const label = labels.find((each) => x >= each.x && x <= each.x + each.width && y >= each.y && y <= each.y + LABEL_HEIGHT);
    return label?.node ?? layout.find(...view.invert([x, y]), REACH / view.k) ?? null;
  }

  function choose(node) {
    chosen = node;
    panel.hidden = !node;
    if (node) {
      panel.querySelector("strong").textContent = node.title;
      panel.querySelector("[data-page]").href = node.page;
      panel.querySelector("[data-around]").href = node.around;
    }
    redraw();
  }

  function find() {
    const words = finder.value.trim().toLowerCase();
    const found = nodes.filter((node) => node.title.toLowerCase().includes(words));
    const exact = found.find((node) => node.title.toLowerCase() === words);
    matches = words ? new Set(found) : null;
    choose(words && found.length === 1 ? found[0] : exact ?? null);
    fit();
  }

  function hover(node) {
    hovered = node;
    canvas.classList.toggle("points", Boolean(node));
    canvas.title = node?.title ?? "";
    redraw();
  }

  function resize() {
    ({ clientWidth: width, clientHeight: height } = canvas);
    canvas.width = width * devicePixelRatio;
    canvas.height = height * devicePixelRatio;
    isMovedByHand ? redraw() : fit();
  }

  canvas.addEventListener("pointermove", (event) => event.pointerType === "mouse" && !event.buttons && hover(nodeAt(event)));
  canvas.addEventListener("pointerleave", () => hover(null));
  canvas.addEventListener("click", (event) => {
    const node = nodeAt(event);
    if (node && node === chosen) location.assign(node.page);
    else choose(node);
  });
  finder.addEventListener("input", find);
  frame.querySelector("[data-fit]").addEventListener("click", fit);
  for (const button of frame.querySelectorAll("[data-zoom]")) {
    button.addEventListener("click", () => {
      isMovedByHand = true;
      surface.call(zoom.scaleBy, Number(button.dataset.zoom));
    });
  }
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", redraw);
  new ResizeObserver(resize).observe(canvas);
  resize();
  find();
  settle();
})();
