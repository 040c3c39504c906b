import { assert, assertHas } from "../support/assert.ts";
import { projectWith, sh } from "../support/loops.ts";
import { testWithCluster } from "../support/postgres.ts";

testWithCluster(
  "prune and verify work on a database, and spare another store's snapshots",
  async (cluster) => {
    const step = sh("a", "head -c 100000 /dev/urandom > file; echo said", {
      effects: { allow: ["file"] },
    });
    await using project = projectWith([step], { budget: { tokens: 1000 } });
    const shared = ["--store", await cluster.database()];
    const prune = (...args) => project.json(["prune", "--older-than", "0s", "--yes", ...args]);
    await project.json(["run", "loop.json", ...shared]);
    await project.json(["run", "loop.json"]);
    assertHas(await prune(), { runs: [{}], notes: [/another store/] });
    assertHas(await project.json(["verify", ...shared]), {
      checked: { runs: 1, snapshots: 2, budgets: 1 },
      notes: [],
    });

    // As on a machine that never drove the run.
    const elsewhere = { env: { VERNIER_HOME: project.path("../other") } };
    project.sh("mv .vernier ../moved");
    assertHas(await project.json(["verify", ...shared], 0, elsewhere), {
      checked: { snapshots: 0 },
      notes: [{ message: /^did not check 2 snapshots that this machine does not have/ }],
    });
    project.sh("cp -R ../moved .vernier; rm -r .vernier/.git/objects/*");
    assertHas(await project.json(["verify", ...shared], 1), { damage: [{ message: /altered/ }] });
    project.sh("rm -r .vernier; mv ../moved .vernier");

    const second = ["--store", await cluster.database()];
    await project.json(["run", "loop.json", ...second]);
    assertHas(await prune(...second), { runs: [{}], notes: [/another store/] });
    assertHas(await project.json(["verify", ...shared]), { checked: { snapshots: 2 }, notes: [] });

    const { runs, snapshotBytes } = await prune(...shared);
    assert.ok(runs.length === 1 && snapshotBytes > 200_000);
    assert.deepEqual(await project.json(["runs", ...shared]), []);
    assertHas(await project.json(["verify", ...shared]), { checked: { budgets: 0 } });
  },
);
