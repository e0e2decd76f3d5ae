"""One program, two clusters, two clouds. Each cluster is a stack file of its own, which `kubetide check` takes."""

from pathlib import Path

import pulumi
import pulumi_aws as aws

import kubetide

here = Path(__file__).parent
frankfurt, moscow = kubetide.load_stack(here / "frankfurt.yaml"), kubetide.load_stack(here / "moscow.yaml")

# Only this program's own configuration reaches a default provider, so the region is handed to an explicit one.
provider = aws.Provider("frankfurt", region=frankfurt.region)
clusters = {
    "frankfurt": kubetide.AutoscaledCluster("frankfurt", frankfurt, pulumi.ResourceOptions(providers=[provider])),
    "moscow": kubetide.AutoscaledCluster("moscow", moscow),
}
for name, cluster in clusters.items():
    pulumi.export(name, cluster.outputs)
