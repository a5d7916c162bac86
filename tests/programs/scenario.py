"""Each test script holds several scenarios, and runs the one that its first argument names.

A line that a test expects in a report ends in a comment such as `# @name`.
"""

import sys

import torch


def gpu(values, **options):
    return torch.tensor(values, **options).cuda()


def main(scenarios, takes_arguments=False):
    torch.manual_seed(0)
    scenarios[sys.argv[1]](*sys.argv[2:] if takes_arguments else ())
    print("ok")
