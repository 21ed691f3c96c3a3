from django.core.validators import MinValueValidator
from django.db import models


class Owner(models.Model):
    name = models.CharField(max_length=60)
    email = models.EmailField(unique=True)
    city = models.CharField(max_length=40, blank=True, default="")
    created_at = models.DateTimeField(auto_now_add=True)


class Vet(models.Model):
    name = models.CharField(max_length=60, unique=True)
    on_duty = models.BooleanField(default=True)


class Pet(models.Model):
    name = models.CharField(max_length=40)
    species = models.CharField(max_length=10, choices=[(kind, kind) for kind in ("cat", "dog", "rabbit", "bird")])
    born_on = models.DateField(null=True, blank=True)
    weight_grams = models.IntegerField(default=0, validators=[MinValueValidator(0)])
    owner = models.ForeignKey(Owner, models.CASCADE, related_name="pets")
    updated_at = models.DateTimeField(auto_now=True)


class Visit(models.Model):
    reason = models.CharField(max_length=120)
    day = models.DateField()
    status = models.CharField(max_length=10, default="booked")
    fee = models.DecimalField(max_digits=7, decimal_places=2, null=True, blank=True)
    pet = models.ForeignKey(Pet, models.CASCADE, related_name="visits")
    vet = models.ForeignKey(Vet, models.SET_NULL, null=True, blank=True, related_name="visits")
