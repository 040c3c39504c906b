import { PilotRecord } from "../../lib/pilot/record.ts";
import { defineCommand } from "../command.ts";
import { reportText } from "./report_text.ts";

export default defineCommand({
  args: ["DIR"],
  details: "It can be asked while the pilot runs.",
  example: "vernier pilot report ../pilot-1",
  flags: { html: { value: "FILE", help: "Write a page with plots, instead of the tables" } },
  needs: ({ html }) => html === undefined ? [] : ["write"],
  async run({ args, flags: { html } }) {
    const page = html === undefined ? undefined : (await import("../_page.ts")).pageFile(html);
    const results = (await PilotRecord.open(args[0]!)).results();
    if (page) {
      return page.write((await import("../views/pilot_page.ts")).pilotPage(results), results);
    }
    return { json: results, text: () => reportText(results, args[0]!) };
  },
});
