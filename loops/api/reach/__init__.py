from ninja import Router

from loops.api.reach import notifiers, runs, services

router = Router()
for module in (services, notifiers, runs):
    router.add_router("", module.router)
