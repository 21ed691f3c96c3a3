import decimal

import strawberry
import strawberry_django
from django.core.exceptions import ValidationError
from django.urls import path
from strawberry import auto
from strawberry.django.views import GraphQLView
from strawberry_django import mutations
from strawberry_django.optimizer import DjangoOptimizerExtension
from strawberry_django.pagination import OffsetPaginated

from clinic import models


@strawberry_django.filter_type(models.Owner, lookups=True)
class OwnerFilter:
    id: auto
    name: auto
    email: auto
    city: auto


@strawberry_django.filter_type(models.Pet, lookups=True)
class PetFilter:
    id: auto
    name: auto
    species: auto
    weight_grams: auto
    owner: OwnerFilter | None


@strawberry_django.filter_type(models.Visit, lookups=True)
class VisitFilter:
    reason: auto
    day: auto
    status: auto
    pet: PetFilter | None


@strawberry_django.order_type(models.Owner)
class OwnerOrder:
    name: auto
    city: auto


@strawberry_django.order_type(models.Pet)
class PetOrder:
    name: auto
    weight_grams: auto


@strawberry_django.order_type(models.Visit)
class VisitOrder:
    day: auto
    fee: auto


@strawberry_django.type(models.Owner, filters=OwnerFilter, ordering=OwnerOrder, pagination=True)
class Owner:
    id: auto
    name: auto
    email: auto
    city: auto
    created_at: auto
    pets: list["Pet"]


@strawberry_django.type(models.Vet)
class Vet:
    id: auto
    name: auto
    on_duty: auto
    visits: list["Visit"]


@strawberry_django.type(models.Pet, filters=PetFilter, ordering=PetOrder, pagination=True)
class Pet:
    id: auto
    name: auto
    species: auto
    born_on: auto
    weight_grams: auto
    updated_at: auto
    owner: Owner
    visits: list["Visit"]


@strawberry_django.type(models.Visit, filters=VisitFilter, ordering=VisitOrder)
class Visit:
    id: auto
    reason: auto
    day: auto
    status: auto
    fee: auto
    pet: Pet
    vet: Vet | None


@strawberry_django.input(models.Owner)
class OwnerInput:
    name: auto
    email: auto
    city: auto


@strawberry_django.partial(models.Owner)
class OwnerPatch(OwnerInput):
    id: strawberry.ID


@strawberry_django.input(models.Vet)
class VetInput:
    name: auto
    on_duty: auto


@strawberry_django.partial(models.Vet)
class VetPatch(VetInput):
    id: strawberry.ID


@strawberry_django.input(models.Pet)
class PetInput:
    name: auto
    species: auto
    born_on: auto
    weight_grams: auto
    owner: auto


@strawberry_django.partial(models.Pet)
class PetPatch(PetInput):
    id: strawberry.ID


@strawberry_django.input(models.Visit)
class VisitInput:
    reason: auto
    day: auto
    pet: auto
    vet: auto


@strawberry_django.partial(models.Visit)
class VisitPatch(VisitInput):
    id: strawberry.ID


@strawberry.input
class IdInput:
    id: strawberry.ID


@strawberry.type
class Query:
    owner: Owner = strawberry_django.field()
    owners: list[Owner] = strawberry_django.field()
    vet: Vet = strawberry_django.field()
    vets: list[Vet] = strawberry_django.field()
    pet: Pet = strawberry_django.field()
    pets: list[Pet] = strawberry_django.field()
    visit: Visit = strawberry_django.field()
    visits: OffsetPaginated[Visit] = strawberry_django.offset_paginated()


@strawberry.type
class Mutation:
    create_owner: Owner = mutations.create(OwnerInput)
    update_owner: Owner = mutations.update(OwnerPatch, key_attr="id")
    delete_owner: Owner = mutations.delete(IdInput, key_attr="id")
    create_vet: Vet = mutations.create(VetInput)
    update_vet: Vet = mutations.update(VetPatch, key_attr="id")
    delete_vet: Vet = mutations.delete(IdInput, key_attr="id")
    create_pet: Pet = mutations.create(PetInput)
    update_pet: Pet = mutations.update(PetPatch, key_attr="id")
    delete_pet: Pet = mutations.delete(IdInput, key_attr="id")
    create_visit: Visit = mutations.create(VisitInput)
    update_visit: Visit = mutations.update(VisitPatch, key_attr="id")
    delete_visit: Visit = mutations.delete(IdInput, key_attr="id")

    @strawberry_django.mutation
    def complete_visit(self, id: strawberry.ID, fee: decimal.Decimal) -> Visit:
        visit = models.Visit.objects.get(pk=id)
        if visit.status != "booked":
            raise ValidationError("This visit is already complete.")
        visit.status, visit.fee = "done", fee
        visit.save()
        return visit


schema = strawberry.Schema(Query, Mutation, extensions=[DjangoOptimizerExtension])
urlpatterns = [path("graphql/", GraphQLView.as_view(schema=schema))]
