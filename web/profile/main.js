// Puts the profile's page together, for one launch at a time.

import { card, div, html, masthead, menu, pageData, section, span, table } from "../dom.js";
import { count, counted, greatest, percent } from "../format.js";
import { stallBar, total } from "../stalls.js";
import { changesSection } from "./changes.js";
import { codeSection } from "./code.js";
import { memorySection } from "./memory.js";
import { rooflineSection } from "./roofline.js";
import { summarySection, unitsSection } from "./summary.js";
import { timelineSection } from "./timeline.js";

/** @import { ProfilePage } from "../types" */

const page = /** @type {ProfilePage} */ (pageData());
const detailed = page.launches.filter(({ detail }) => detail);

/** @param {number[]} extents */
function shape(extents) {
  return extents
    .slice(0, Math.max(1, extents.findLastIndex((extent) => extent > 1) + 1))
    .map(count)
    .join(" × ");
}

/** @param {string} heading That of the first column. */
function launchList(heading) {
  const longest = greatest(page.launches.map(({ cycles }) => cycles));
  const rows = page.launches.map((launch) => [
    launch.launches ? count(launch.launches) : String(launch.number),
    launch.detail
      ? html("button", { class: "link mono", click: () => show(detailed.indexOf(launch)) }, launch.kernel)
      : span("mono", launch.kernel),
    stallBar(page.legend, launch.stalls, (total(launch.stalls) * longest) / launch.cycles),
    count(launch.cycles),
    percent(launch.cycles / page.total_cycles),
  ]);
  return card(
    counted(page.total_cycles, "cycle"),
    null,
    div("tall", table([heading, "Kernel", "Causes", "Cycles", "Share"], rows, 3)),
  );
}

/** @param {number} shown The number of the launch that the page explains. */
function kernelsSection(shown) {
  const launches = counted(page.launch_count, "timed launch", "timed launches");
  const below = `The sections below explain launch ${shown}, which is among the longest of its kernel.`;
  return section("Kernels", `The program made ${launches}. ${below}`, launchList("Launches"));
}

function launchesSection() {
  const listed = page.launches.length < page.launch_count ? ` The longest ${page.launches.length} are listed.` : "";
  const others =
    detailed.length < page.launch_count ? " To see one that has no link, profile again with --launch N." : "";
  return section(
    "Launches",
    `The job has ${counted(page.launch_count, "launch", "launches")}.${listed}${others}`,
    launchList(""),
  );
}

/** @param {number} index A place in `detailed`. */
function show(index) {
  const { legend, machine } = page;
  const findings = page.findings.map(({ message }) => html("pre", { class: "banner" }, message));
  const launch = detailed[index]?.detail;
  if (!launch)
    return document.body.replaceChildren(
      masthead("profile", "The launch did not start", []),
      html("main", {}, findings),
    );

  const code = codeSection(launch, legend);
  const sections = [
    page.lists_kernels && kernelsSection(detailed[index].number),
    summarySection(launch, legend, code.show),
    launch.baseline && changesSection(launch.baseline),
    code.element,
    timelineSection(launch, legend, Number(machine.line_bytes)),
    memorySection(launch, machine),
    unitsSection(launch),
    rooflineSection(launch),
    !page.lists_kernels && page.launch_count > 1 && launchesSection(),
  ].filter((part) => !!part);
  const links = sections.map((part) => html("a", { href: `#${part.id}` }, part.querySelector("h2")?.textContent));
  const names = detailed.map(
    ({ number, kernel, detail }) => `${number}. ${kernel}, ${counted(detail?.cycles ?? 0, "cycle")}`,
  );
  const facts = [
    `${shape(launch.groups)} ${launch.groups.every((extent) => extent === 1) ? "group" : "groups"} of ${shape(launch.local_size)}`,
    String(machine.revision),
    `${counted(Number(machine.sms), "SM")} × ${machine.warps_per_sm} warps × ${machine.lanes} lanes`,
  ];
  const notes = page.notes.slice(0, 20).map(({ message }) => html("pre", {}, `note: ${message}`));
  document.body.replaceChildren(
    masthead("profile", launch.kernel, facts),
    html("nav", {}, div("inner", links, detailed.length > 1 && menu("Launch", names, index, show))),
    html("main", {}, findings, sections),
    html("footer", {}, notes, `ventus-emu ${page.version}. Every figure is an exact count over the whole launch.`),
  );
  code.mounted();
  scrollTo(0, 0);
}

const mostCycles = greatest(detailed.map(({ cycles }) => cycles));
show(detailed.findIndex(({ cycles }) => cycles === mostCycles));
