from datetime import datetime
from typing import Any

from ninja import Query, Router, Schema, Status

from loops.api.base import Request, Window, list_of, listed
from loops.models import Preset, Profile
from loops.profiles import presets
from loops.profiles.removal import delete_profile
from loops.profiles.settings import ProfileSettings
from loops.profiles.versions import create_profile, duplicate_profile, restore_version, save_profile
from loops.validation import all_optional

router = Router(tags=["profiles"])


class ProfileChange(ProfileSettings):
    """Only the fields that are given change. `tools` and `capsule_inject` are merged into what is there."""

    name: str | None = None
    version: int | None = None  # the version that the change is based on; a newer one makes it a conflict
    tools: dict[str, dict[str, bool] | bool] = {}  # type: ignore[assignment]

    def patch(self) -> dict[str, Any]:
        return self.model_dump(exclude_unset=True, exclude={"name", "version"})


class NewProfile(ProfileChange):
    name: str


class ProfileOut(ProfileSettings):
    id: int
    name: str
    version: int


def given(body: Any) -> dict[str, Any]:
    return body.model_dump(exclude_unset=True)


def shown(profile: Profile) -> dict[str, Any]:
    assert profile.current
    return profile.current.settings | {"id": profile.pk, "name": profile.name, "version": profile.current.number}


@router.get("/profiles", response=list_of(ProfileOut))
def list_profiles(request: Request, window: Query[Window]) -> Any:
    return listed(request.auth.all(Profile).filter(listed=True).select_related("current").order_by("id"), window, shown)


@router.post("/profiles", response={201: ProfileOut})
def add_profile(request: Request, body: NewProfile) -> Any:
    return Status(201, shown(create_profile(request.auth, body.name, body.patch())))


@router.get("/profiles/{int:profile_id}", response=ProfileOut)
def read_profile(request: Request, profile_id: int) -> Any:
    return shown(request.auth.find(Profile, profile_id, "current"))


@router.patch("/profiles/{int:profile_id}", response=ProfileOut)
def update_profile(request: Request, profile_id: int, body: ProfileChange) -> Any:
    profile = request.auth.find(Profile, profile_id)
    return shown(save_profile(request.auth, profile, body.patch(), name=body.name, based_on=body.version))


@router.delete("/profiles/{int:profile_id}", response={204: None})
def remove_profile(request: Request, profile_id: int) -> Any:
    delete_profile(request.auth, request.auth.find(Profile, profile_id))
    return Status(204, None)


@router.post("/profiles/{int:profile_id}/duplicate", response={201: ProfileOut})
def copy_profile(request: Request, profile_id: int) -> Any:
    return Status(201, shown(duplicate_profile(request.auth, request.auth.find(Profile, profile_id, "current"))))


class VersionOut(Schema):
    number: int
    description: str
    created_at: datetime
    settings: ProfileSettings


@router.get("/profiles/{int:profile_id}/versions", response=list_of(VersionOut))
def list_versions(request: Request, profile_id: int, window: Query[Window]) -> Any:
    return listed(request.auth.find(Profile, profile_id).versions.order_by("-number"), window)


@router.post("/profiles/{int:profile_id}/versions/{int:number}/restore", response=ProfileOut)
def restore(request: Request, profile_id: int, number: int) -> Any:
    return shown(restore_version(request.auth, request.auth.find(Profile, profile_id), number))


PresetChange = all_optional(presets.PresetFields, "PresetChange")


class PresetOut(presets.PresetFields):
    id: int


def _preset(preset: Preset) -> dict[str, Any]:
    return presets.fields_of(preset) | {"id": preset.pk}


@router.get("/presets", response=list_of(PresetOut))
def list_presets(request: Request, window: Query[Window]) -> Any:
    return listed(request.auth.all(Preset).order_by("id"), window, _preset)


@router.post("/presets", response={201: PresetOut})
def add_preset(request: Request, body: presets.PresetFields) -> Any:
    return Status(201, _preset(presets.save_preset(request.auth, None, body.model_dump())))


@router.get("/presets/{int:preset_id}", response=PresetOut)
def read_preset(request: Request, preset_id: int) -> Any:
    return _preset(request.auth.find(Preset, preset_id))


@router.patch("/presets/{int:preset_id}", response=PresetOut)
def update_preset(request: Request, preset_id: int, body: PresetChange) -> Any:  # type: ignore[valid-type]
    preset, patch = request.auth.find(Preset, preset_id), given(body)
    return _preset(presets.save_preset(request.auth, preset, patch))


@router.delete("/presets/{int:preset_id}", response={204: None})
def remove_preset(request: Request, preset_id: int) -> Any:
    presets.delete_preset(request.auth, request.auth.find(Preset, preset_id))
    return Status(204, None)
