from drivers.access import Channel
from drivers.platforms.linux import reading
from drivers.platforms.linux.driver import LinuxDriver
from drivers.platforms.nvmet import configfs, planning
from drivers.sections import Sections
from lossless.goals import Goal
from lossless.state import State
from lossless.steps import DevicePlan


class NvmetDriver(LinuxDriver):
    platform = "nvmet"
    label = "Linux NVMe-oF target"
    role = "target"

    def read(self, channel: Channel) -> State:
        script = f"{reading.SCRIPT}\n{configfs.SCRIPT}"
        sections = Sections(channel, script, title="Read the target", patience=2)
        state, config = reading.state_in(sections), configfs.read(sections)
        return state.replace(
            platform=self.platform,
            role=self.role,
            storage=config and configfs.storage_of(config, state),
            problems=tuple(sections.problems),
            native={**state.native, "nvmet": config and config.model_dump(mode="json")},
        )

    def plan_storage(self, state: State, goal: Goal) -> DevicePlan:
        return planning.plan(state, goal)
