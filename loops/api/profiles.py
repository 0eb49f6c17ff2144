from typing import Any

from ninja import Query, Router, Status

from loops.api.base import Request, Window, list_of, listed
from loops.models import Profile
from loops.profiles.settings import ProfileSettings
from loops.profiles.versions import create_profile, save_profile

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
