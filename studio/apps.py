from django.apps import AppConfig


class StudioConfig(AppConfig):
    name = "studio"

    def ready(self) -> None:
        from loops.engine.kinds import JOBS

        JOBS.update(
            studio="studio.agent.StudioJob", trial="studio.rehearsal.TrialJob", replay="studio.rehearsal.ReplayJob"
        )
