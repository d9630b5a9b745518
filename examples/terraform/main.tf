# A control-plane group that declares etcd-handover's hooks itself. Deploy etcd-handover.yaml first:
# with nobody to answer it, a hook holds each instance for an hour and then abandons it.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "launch_template_id" { type = string }
variable "subnet_ids" { type = list(string) }

resource "aws_autoscaling_group" "control_plane" {
  name_prefix         = "control-plane-"
  min_size            = 3
  max_size            = 6
  vpc_zone_identifier = var.subnet_ids

  launch_template {
    id = var.launch_template_id
  }

  # The tag on the group lets the reconciler end its hooks, and on the instances lets it run commands.
  tag {
    key                 = "etcd-handover/cluster"
    value               = "prod"
    propagate_at_launch = true
  }

  # Keeps an instance whose hook is abandoned, and its copy of the data.
  instance_lifecycle_policy {
    retention_triggers {
      terminate_hook_abandon = "retain"
    }
  }

  # Part of the group, the hooks last as long as it does. Terraform would destroy a separate
  # aws_autoscaling_lifecycle_hook before its group, just when the members need it.
  # Adding or changing one REPLACES the group unless ignore_changes is set, as below.
  # See docs/deploying.md for a group that exists.
  initial_lifecycle_hook {
    name                 = "etcd-handover"
    lifecycle_transition = "autoscaling:EC2_INSTANCE_TERMINATING"
    heartbeat_timeout    = 3600
    default_result       = "ABANDON"
  }

  # Only with launchGate.
  initial_lifecycle_hook {
    name                 = "etcd-handover-launch"
    lifecycle_transition = "autoscaling:EC2_INSTANCE_LAUNCHING"
    heartbeat_timeout    = 3600
    default_result       = "ABANDON"
  }

  # A forced deletion skips the hooks.
  force_delete              = false
  wait_for_capacity_timeout = "30m"

  timeouts {
    delete = "1h"
  }

  # The new group's members must join before the old group's leave.
  lifecycle {
    create_before_destroy = true
    ignore_changes        = [initial_lifecycle_hook]
  }
}
