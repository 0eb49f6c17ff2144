from django.apps import AppConfig


class StudioConfig(AppConfig):
    name = "studio"

    def ready(self) -> None:
        from loops.engine.kinds import JOBS
        from studio import forgetting  # noqa: F401  # for its receivers

        JOBS.update(
            studio="studio.agent.StudioJob", trial="studio.rehearsal.TrialJob", replay="studio.rehearsal.ReplayJob"
        )
